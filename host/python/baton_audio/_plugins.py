"""How a CLAP file is tried in another process, so that one that crashes cannot end this one."""

import os
import sys

from . import _native

# It imports the native module alone, which is far quicker than the package and NumPy.
_SCRIPT = (
    "import sys; sys.path.append(sys.argv[1]); import _native; "
    "sys.stdout.buffer.write(_native.probe(sys.argv[2]).encode()); sys.stdout.flush()"
)

_native.use_prober([sys.executable or "python3", "-I", "-c", _SCRIPT, os.path.dirname(__file__)])
