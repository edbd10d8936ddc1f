"""Where a tool's result is: in the response to its call, or in a later message about its task."""

from collections import OrderedDict
from dataclasses import dataclass

from halo_format._proxy.lines import Message, Object, member

TASK_METHODS = ("tasks/result", "tasks/get")
UNKNOWN_TOOL = "(a task)"
"""Stands for the tool of a task that began before this proxy did."""
_MOST_TASKS = 10_000


@dataclass(frozen=True)
class ToolResult:
    tool: str
    arguments: Object
    message: Message
    path: tuple[str, ...]
    """The keys that lead to it in the message."""

    @property
    def value(self) -> Object:
        value = self.message.body
        for key in self.path:
            value = member(value, key)
        return value

    def replaced_by(self, result: Object) -> Message:
        outer, *inner = self.path
        for key in inner:
            result = {**member(self.message.body, outer), key: result}
        return self.message.changed(**{outer: result})


class Results:
    """Remembers which call started each task, since its result doesn't say."""

    def __init__(self) -> None:
        self._calls: OrderedDict[str, tuple[str, Object]] = OrderedDict()

    def found_in(self, message: Message, request: Message | None) -> ToolResult | None:
        """`request` is what the message answers, if that is a call or is about a task."""
        if request is None:
            is_news = self._calls and message.method == "notifications/tasks"
            return self._of_task(message.params, message, "params", "result") if is_news else None
        if request.method == "tasks/result":
            return self._of_task(request.params, message, "result")
        if request.method == "tasks/get":
            return self._of_task(request.params, message, "result", "result")
        call = request.params["name"], member(request.params, "arguments")
        result = message.result
        task = result if result.get("resultType") == "task" else member(result, "task")
        if "taskId" not in task:
            return ToolResult(*call, message, ("result",))
        self._calls[repr(task["taskId"])] = call
        if len(self._calls) > _MOST_TASKS:
            self._calls.popitem(last=False)
        # A task may have ended by the time that it is announced.
        return ToolResult(*call, message, ("result", "result") if task is result else ("result",))

    def _of_task(self, params: Object, message: Message, *path: str) -> ToolResult:
        tool, arguments = self._calls.get(repr(params.get("taskId")), (UNKNOWN_TOOL, {}))
        return ToolResult(tool, arguments, message, path)
