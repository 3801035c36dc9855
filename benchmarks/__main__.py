"""Run every benchmark, or those named: `python -m benchmarks eigenimages`."""

import atexit
import os
import pkgutil
import sys
import warnings
from importlib import import_module
from pathlib import Path

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent / "tests"))

from support.sandbox import Sandbox  # noqa: E402

known = [module.name for module in pkgutil.iter_modules([str(HERE)]) if not module.name.startswith("_")]
LONG = ("many_copies", "million")  # They run only when they are named.
if unknown := set(sys.argv[1:]) - set(known):
    sys.exit(f"There is no benchmark called {', '.join(unknown)}. Choose from: {', '.join(known)}.")
if "EIGENLENS_TEST_DATA" not in os.environ:
    sys.exit("The benchmarks need real data. Set EIGENLENS_TEST_DATA to the folder of data packs.")

sandbox = Sandbox()
atexit.register(sandbox.close)
sandbox.start_database()
os.environ["FIFTYONE_SHOW_PROGRESS_BARS"] = "false"
warnings.simplefilter("ignore")

for name in sys.argv[1:] or [name for name in known if name not in LONG]:
    print(f"\n{name}")
    for line in import_module(f"benchmarks.{name}").run():
        print(f"  {line}", flush=True)
