"""The three outcomes of `call_tool`: the SDK's classes, with tags that type checkers narrow on."""

from types import GenericAlias
from typing import TYPE_CHECKING, Any, Generic, Literal, Never, TypeAlias, TypeVar

from mcp.types import CallToolResult, ContentBlock, InputRequiredResult, TextContent
from pydantic import ConfigDict

T = TypeVar("T")


class _Completed(CallToolResult):
    model_config = ConfigDict(defer_build=True)

    result_type: Literal["complete"] = "complete"

    @property
    def text(self) -> str:
        """The text blocks, joined by newlines."""
        return "\n".join(block.text for block in self.content if isinstance(block, TextContent))


if TYPE_CHECKING:

    class ToolSuccess(_Completed, Generic[T]):
        """The tool succeeded; `structured_content` is its validated output."""

        is_error: Literal[False] = False
        structured_content: T

    class ToolFailure(_Completed):
        """The tool reported a failure; `text` says why."""

        is_error: Literal[True] = True
        structured_content: Never = ...  # type: ignore[assignment]

    class InputRequired(InputRequiredResult):
        """The tool asks for input; answer with `input_responses` and `request_state`."""

        is_error: Literal[True] = True
        content: list[ContentBlock] = []  # noqa: RUF012
        structured_content: Never = ...  # type: ignore[assignment]

        @property
        def text(self) -> str:
            """Empty, as a question has no content."""

    ToolResult: TypeAlias = ToolSuccess[T] | ToolFailure | InputRequired

else:
    # pydantic has no `Never`, and would build a new class for each `ToolSuccess[X]`.

    class ToolSuccess(_Completed):
        """The tool succeeded; `structured_content` is its validated output."""

        __class_getitem__ = classmethod(GenericAlias)

    class ToolFailure(_Completed):
        """The tool reported a failure; `text` says why."""

        is_error: bool = True

    class InputRequired(InputRequiredResult):
        """The tool asks for input; answer with `input_responses` and `request_state`."""

        model_config = ConfigDict(defer_build=True)

        is_error = property(lambda self: True)
        content = property(lambda self: [])
        structured_content = property(lambda self: None)
        text = property(lambda self: "")

    ToolResult = ToolSuccess[T] | ToolFailure | InputRequired


def as_completed(result: CallToolResult) -> "ToolSuccess[Any] | ToolFailure":
    if result.is_error:
        return ToolFailure.model_construct(result.model_fields_set, **result.__dict__)
    return ToolSuccess.model_construct(result.model_fields_set, **result.__dict__)


def as_question(result: InputRequiredResult) -> InputRequired:
    return InputRequired.model_construct(result.model_fields_set, **result.__dict__)
