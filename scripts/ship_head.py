"""Puts a trained monocular model's head in models/. Usage: ./run python scripts/ship_head.py MODEL.onnx"""

import sys
from pathlib import Path

from dronerl_learn.monocular.shipping import HEAD, write_head

write_head(Path(sys.argv[1]), Path(__file__).parent.parent / "models" / HEAD)
