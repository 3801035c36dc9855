"""The operator of a declared function."""

import logging
from collections.abc import Iterator
from typing import Any

import fiftyone.operators as foo
from fiftyone.operators import types

from ..plugin.core.errors import InputError
from ..plugin.runs.catalog import PANEL, Entry
from .jobs import Cancelled, Job

logger = logging.getLogger(__name__)


class DeclaredOperator(foo.Operator):
    """Shows a function's form, and runs it. The function is imported on first use."""

    entry: Entry

    @property
    def config(self) -> foo.OperatorConfig:
        return foo.OperatorConfig(
            name=self.entry.name,
            label=f"Eigenlens: {self.entry.label}",
            description=self.entry.summary,
            dynamic=True,
            execute_as_generator=True,
            allow_delegated_execution=True,
            disable_schema_validation=True,  # The function checks its own arguments, with better messages.
        )

    def resolve_input(self, ctx: foo.ExecutionContext) -> types.Property:
        from .forms import Form

        return Form(self.entry, ctx, is_shown=True).to_property()

    def execute(self, ctx: foo.ExecutionContext) -> Iterator[Any]:
        from .forms import Form

        job = Job(Form(self.entry, ctx).call)
        # Only the App names the operator in its request. Other callers get progress and errors the usual way.
        if ctx.delegated or "operator_uri" not in ctx.request_params:
            for stage, done in job.watch():
                ctx.set_progress(done, stage)
                yield
            job.result()
            ctx.set_progress(1.0, "Done")
        else:
            yield from self._show_in_app(job, ctx)

    def _show_in_app(self, job: Job, ctx: foo.ExecutionContext) -> Iterator[Any]:
        def show(status: str, text: str, **more: Any) -> Any:
            update = {"job": job.id, "title": self.entry.label, "status": status, "text": text, **more}
            return ctx.trigger(f"{self.plugin_name}/show_job", update)

        for stage, done in job.watch():
            yield show("running", stage, done=done)
        try:
            result = job.result()
        except Cancelled:
            yield show("done", "Cancelled. Nothing unfinished was saved.")
        except InputError as refusal:
            yield show("failed", str(refusal))
        except Exception as error:
            logger.exception("%s failed", self.entry.name)
            yield show("failed", f"{type(error).__name__}: {error}. The App's terminal has the details.")
        else:
            yield ctx.ops.reload_dataset()
            key, text = getattr(result, "key", None), str(result or "Done.")
            # The tab shows the rest of what a run has to say.
            notes = [] if key else getattr(result, "notes", [])
            text = text.partition("\n")[0] if key else "\n".join([text, *notes])
            yield show("done", text, stays=bool(notes), tab=self.entry.tab, key=key)
            if panel := PANEL if self.entry.tab else self.entry.panel:
                yield ctx.ops.open_panel(panel, layout="horizontal")
