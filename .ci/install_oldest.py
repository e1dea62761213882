"""Installs each dependency at the lower bound that setup.cfg gives it."""

import configparser
import re
import subprocess
import sys

setup = configparser.ConfigParser()
setup.read("setup.cfg")
extras = setup["options.extras_require"]
requirements = setup["options"]["install_requires"] + extras["mysql"] + extras["postgresql"]
pins = [f"{name}=={oldest}.*" for name, oldest in re.findall(r"^(\S+)>=([\d.]+)", requirements, re.MULTILINE)]
sys.exit(subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", *pins], check=False).returncode)
