import subprocess
import sys

COMPILED = """
from constants import LIMIT
from dronerl_core.common.jit import jit

@jit
def limit():
    return LIMIT
"""


def test_compiled_code_follows_a_constant_that_it_imports(tmp_path, request):
    (tmp_path / "compiled.py").write_text(COMPILED)
    program = f"import sys; sys.path.append({str(tmp_path)!r}); import compiled; print(compiled.limit())"
    for value in ("1", "22"):
        (tmp_path / "constants.py").write_text(f"LIMIT = {value}")
        printed = subprocess.check_output([sys.executable, "-c", program], cwd=request.config.rootpath, text=True)
        assert printed.strip() == value
