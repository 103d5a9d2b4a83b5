import os
import subprocess
import sys
from pathlib import Path


def test_four_devices():
    """JAX fixes the number of devices when it starts."""
    cases = [
        Path(__file__).with_name(f"{name}.py") for name in ("on_four_devices", "as_accelerators")
    ]
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": "4", "JAX_PLATFORMS": "cpu"}
    command = [sys.executable, "-m", "pytest", "-q", "-n0", "-p", "no:cacheprovider", *cases]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
