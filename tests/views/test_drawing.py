"""Charts are drawn in another process, whose end costs the charts and nothing else."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import altair as alt
import polars as pl
import pytest

from tests.web.serving import fitted, serving
from themery.core.errors import ChartError
from themery.views.charts import drawing
from themery.views.charts.base import Chart

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs ulimit -v")


def chart_of(title, n_rows=2):
    table = pl.DataFrame({"value": range(n_rows)})
    return Chart(title, alt.Chart(table).mark_point().encode(x="sum(value):Q"), table)


def limited_to_16_gb(*arguments):
    command = ["sh", "-c", 'ulimit -v 16000000 && exec "$@"', "sh", sys.executable, *arguments]
    # Each thread reserves address space too, and a large machine would start many.
    threads = dict.fromkeys(("POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS"), "2")
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | threads)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return fitted(tmp_path_factory.mktemp("home") / "news.themery")


@linux
def test_a_report_is_written_under_a_limit_on_virtual_memory(project, tmp_path):
    done = limited_to_16_gb("-m", "themery", "report", project.path, "-o", tmp_path / "r.html")
    assert done.returncode == 0, done.stderr
    assert "limited to 16 GB (ulimit -v)" in done.stderr
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert page.count("A chart is missing") == page.count('<figure class="chart">') > 0
    assert project.model.name(0) in page


@linux
def test_a_chart_under_that_limit_is_a_clear_error(project, tmp_path):
    output = tmp_path / "shares.png"
    done = limited_to_16_gb("-m", "themery", "chart", project.path, "topics", "-o", output)
    assert done.returncode == 1
    assert "ulimit -v" in done.stderr and "Traceback" not in done.stderr
    assert not list(tmp_path.iterdir())


def test_the_workbench_outlives_an_engine_that_aborts(project, tmp_path, monkeypatch):
    program = tmp_path / "aborting.py"
    program.write_text("raise SystemExit(133)")
    monkeypatch.setattr(drawing, "_PROGRAM", program)
    monkeypatch.setattr(drawing, "_engine", drawing._Engine())
    with serving(project.path.parent) as client:
        assert "ended with status 133" in client.get("/p/news/parts/map").text
        assert "only the numbers" in client.act("/p/news/report").text


def test_a_script_needs_no_main_guard(tmp_path):
    script = tmp_path / "draw.py"
    script.write_text(
        "from themery.views.charts import drawing\n"
        "print('began')\n"
        'print(drawing.draw(\'{"data": {"values": [{}]}, "mark": "point"}\')[:4].decode())'
    )
    done = subprocess.run([sys.executable, "-X", "dev", script], capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == (["began", "<svg"], "")


def test_each_thread_gets_its_own_chart():
    titles = [f"Thème {number} 猫" for number in range(8)]
    with ThreadPoolExecutor(4) as pool:
        # Altair refuses over 5,000 rows unless a setting, which threads share, says otherwise.
        pictures = pool.map(lambda title: chart_of(title, 5001).svg(), titles)
        assert all(title in svg for title, svg in zip(titles, pictures, strict=True))


def test_drawing_goes_on_after_a_bad_chart_a_killed_engine_and_ctrl_c(monkeypatch):
    with pytest.raises(ChartError, match="could not be drawn"):
        drawing.draw(json.dumps({"mark": "no such mark"}))
    process = drawing._engine.start()
    process.kill()
    process.wait()
    assert chart_of("Again").png().startswith(b"\x89PNG")

    def interrupted(process, request):
        process.stdin.write(request + b"\n")
        process.stdin.flush()
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(drawing, "_exchange", interrupted)
        chart_of("Abandoned").svg()
    assert "Wanted" in chart_of("Wanted").svg()
