import subprocess
import sys

from themery.cli.start_up import postponing
from themery.kernels import gibbs_dense, neighbour_graph
from themery.models.neighbour import rehearsal

LOADING = """
import sys
from themery.cli.start_up import load_scikit_learn
load_scikit_learn()
assert "sklearn.base" in sys.modules
assert not {"scipy.stats", "pandas"} & set(sys.modules)
import scipy
assert scipy.stats.mode([1, 2, 2]).mode == 2
"""


def test_a_postponed_module_is_imported_by_its_first_use(tmp_path, monkeypatch):
    (tmp_path / "slow_to_load.py").write_text("ANSWER = 42")
    monkeypatch.syspath_prepend(tmp_path)
    with postponing("slow_to_load", "not_installed"):
        import slow_to_load

        assert "not_installed" not in sys.modules
    assert "slow_to_load" not in sys.modules
    assert slow_to_load.ANSWER == 42
    assert sys.modules.pop("slow_to_load").ANSWER == 42


def test_scikit_learn_is_loaded_without_what_no_fit_uses():
    subprocess.run([sys.executable, "-c", LOADING], check=True)


def test_a_rehearsal_loads_the_kernels_of_the_default_fit():
    rehearsal.rehearse_fit()
    assert neighbour_graph.nearest_rows.signatures
    assert any(gibbs_dense.kernel_for(width).signatures for width in (gibbs_dense.ANY_WIDTH, 16))
