from setuptools import find_packages, setup

# db/ is a top-level folder, but installs as scheduler.db, which setup.cfg's `find:` cannot express.
# The link scheduler/db gives Python and mypy the same view when they are run from a checkout.
setup(
    package_dir={"scheduler": "scheduler", "scheduler.db": "db"},
    packages=[
        *find_packages(include=["scheduler", "scheduler.*"], exclude=["scheduler.db", "scheduler.db.*"]),
        *(f"scheduler.{package}" for package in find_packages(include=["db", "db.*"])),
    ],
)
