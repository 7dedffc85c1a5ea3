"""Arguments, progress and exit status. Each command is a thin call of a function of the library."""

import sys

from mv3dclm.cli.app import app
from mv3dclm.errors import InputError, SetupError


def main() -> None:
    try:
        app()
    except (InputError, SetupError) as error:
        sys.exit(f"mv3dclm: {error}")
    except OSError as error:
        sys.exit(f"mv3dclm: {error.filename}: {error.strerror}" if error.filename else f"mv3dclm: {error}")
