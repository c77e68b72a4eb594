"""Carries out a job in a child, once the test has reached the check."""

from dataclasses import replace

from .._runtimes import child
from .._runtimes.experiment import Experiment
from .._runtimes.footprint import OF_THIS_CHILD
from .._runtimes.plan_runner import PlanRunner
from .._runtimes.tracing.tracer import Tracer
from .._sources.scan import scan
from .._sources.source import Aborted, Output, Source, WrongWorld, fresh_rows
from .._system.fake_files import files_of_the_test
from .messages import Contents, Failed, Job, Rescan, Rows, Trace


class Task:
    """One job in progress. It begins just before the test is set up."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._tracer: Tracer | None = None
        if isinstance(job, Experiment):
            child.begin(job)
            if job.tracing is not None:
                self._tracer = Tracer(job.tracing)
                self._tracer.start()

    def perform(self, source: Source) -> object:
        job, source = self._job, replace(source, known=self._job.known)
        if isinstance(job, Experiment):
            return PlanRunner(source, job.agent, self._tracer).follow(job.plan)
        try:
            with files_of_the_test():
                if isinstance(job, Rows):
                    return scan(source, "").baseline.marks()
                if isinstance(job, Trace):
                    with OF_THIS_CHILD.watching(job.watched * (source.runtime != "python")):
                        fresh_rows(source.serial(), job.keys)
                    return OF_THIS_CHILD.footprint()
                if isinstance(job, Rescan):
                    source = replace(source, rules=replace(source.rules, relabel=job.relabel))
                    return scan(source, "", expected=job.expected, ask_again=False)
                return _contents(job, source)
        except (Aborted, WrongWorld) as error:
            return Failed(str(error))


def _contents(job: Contents, source: Source) -> list[Output]:
    chosen, order = set(job.keys), list(job.keys)
    if job.in_order:
        order = list(source.extent.in_order())
        order = order[: 1 + max(map(order.index, chosen & {*order}), default=0)]
    with source.serial().open() as instance:
        made = instance.produce(order, lambda key: "" if key in chosen else None)
        return [Output(output.key, output.row, output.content) for output in made if output.content]
