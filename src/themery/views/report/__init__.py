"""The report: one web page or Word file, findings first, for someone who was not there."""

from os import PathLike
from pathlib import Path
from typing import Any

from themery.core.errors import SettingError
from themery.core.messages import counted
from themery.project import Project
from themery.runtime.files import marked_with, refuse_other_file
from themery.store import replacing
from themery.views import word
from themery.views.report.contents import Report
from themery.views.report.contents import ReportOptions as ReportOptions
from themery.views.report.contents import leading_groups as leading_groups
from themery.views.report.explanations import explanations
from themery.views.report.word_file import report_docx
from themery.views.templating import collecting_chart_failures, render


def report_html(project: Project, options: ReportOptions | None = None) -> str:
    """The report of the project's current model, as one page with no script or outside link."""
    report = Report(project, options or ReportOptions())
    return render("report.html", report=report, says=explanations(report))


def _is_word_file_of_ours(path: Path) -> bool:
    return word.is_ours(path.read_bytes())


def write_report(
    project: Project, path: str | PathLike[str], *, overwrite: bool = False, **options: Any
) -> tuple[str, ...]:
    """Write the report as a web page or a Word file.

    Args:
        project: Its topics are shown as they stand.
        path: A file that ends in .html or .docx.
        overwrite: Without it, only an earlier report is replaced, and no Word file that
            somebody has saved since.
        options: The fields of `ReportOptions`.

    Returns:
        Notes, which say why if the report has to go without charts.

    Example:
        `write_report(project, "report.docx", by=["region"], title="What customers wrote")`
    """
    path = Path(path)
    is_word = path.suffix.lower() == ".docx"
    if not is_word and path.suffix.lower() not in (".html", ".htm"):
        raise SettingError(
            f"A report is a web page or a Word file, so end {path} in .html or .docx. "
            "Print either for a PDF."
        )
    if not path.parent.is_dir():
        raise SettingError(f"Cannot write {path}: there is no folder {path.parent}.")
    project.check_output(path)
    if not overwrite:
        is_same = _is_word_file_of_ours if is_word else marked_with(b'<body class="themery">')
        refuse_other_file(path, "report", is_same)
    chosen = ReportOptions(**options)
    if is_word:
        content, failures = report_docx(Report(project, chosen))
    else:
        with collecting_chart_failures() as failures:
            content = report_html(project, chosen).encode()
    with replacing(path) as draft:
        draft.write_bytes(content)
    if not failures:
        return ()
    lacks = "lacks" if is_word else "has only the numbers of"
    return (f"The report {lacks} {counted(len(failures), 'chart')}. {failures[0]}",)
