from setuptools import find_packages, setup

# db/ is a top-level folder, but installs as scheduler.db, which setup.cfg's `find:` cannot express.
setup(
    package_dir={"scheduler": "scheduler", "scheduler.db": "db"},
    packages=[
        *find_packages(include=["scheduler", "scheduler.*"]),
        *(f"scheduler.{package}" for package in find_packages(include=["db", "db.*"])),
    ],
)
