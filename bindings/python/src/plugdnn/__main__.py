"""The `plugdnn` command. Importing the package has already added the plugins of other wheels."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    # Python ignores these, and the programs that `plugdnn run` starts would inherit that.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    os.execv(Path(__file__).parent / "bin" / "plugdnn", ["plugdnn", *sys.argv[1:]])


if __name__ == "__main__":
    main()
