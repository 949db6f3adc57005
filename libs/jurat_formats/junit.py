"""Writes JUnit XML: a suite for each execution, and a case for each run."""

import re
from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from jurat_domain.execution import Execution
from jurat_domain.run import Run
from jurat_domain.scoring import AGENT_FAULTS
from jurat_domain.text import shorten
from jurat_formats.failures import explain

_ILLEGAL_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def suite(execution: Execution, runs: Iterable[Run]) -> Element:
    element = Element("testsuite", name=execution.experiment, timestamp=f"{execution.launched_at:%Y-%m-%dT%H:%M:%S}")
    properties = SubElement(element, "properties")
    SubElement(properties, "property", name="execution", value=execution.id)
    for agent in execution.agents:
        SubElement(properties, "property", name="agent", value=f"{agent.id}@{agent.version}")
    element.extend(_case(execution, run) for run in runs)
    return _with_totals(element)


def document(suites: Iterable[Element]) -> bytes:
    root = Element("testsuites", name="jurat")
    root.extend(suites)
    indent(_with_totals(root))
    xml = _ILLEGAL_IN_XML.sub("\ufffd", tostring(root, "unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{xml}\n'.encode()


def _case(execution: Execution, run: Run) -> Element:
    # Keep the agent's version out of the names, so that CI can track a case across builds.
    name = run.scenario if execution.repetitions == 1 else f"{run.scenario} [{run.repetition}]"
    case = Element("testcase", classname=f"{run.experiment}.{run.agent}", name=name, time=f"{run.seconds or 0:.3f}")
    if run.verdict != "pass":
        lines = explain(execution, run)
        tag = "failure" if run.verdict == "fail" or run.reason in AGENT_FAULTS else "error"
        fault = SubElement(case, tag, type=run.reason or run.verdict or "cancelled", message=shorten(lines[0], 300))
        fault.text = "\n".join([*lines, f"run {run.run_id}"])
    return case


def _with_totals(element: Element) -> Element:
    for name, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
        element.set(name, str(sum(1 for _ in element.iter(tag))))
    element.set("time", f"{sum(float(case.attrib['time']) for case in element.iter('testcase')):.3f}")
    return element
