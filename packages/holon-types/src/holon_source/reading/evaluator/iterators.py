"""Iterators and coroutines, which do nothing until they are asked.

A loop hands its body to the iterator, which calls it for each item. So a generator and its consumer
take turns as they do in Python, but a generator that was left midway can't be resumed.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from .branches import Raised
from .data import lift, truth
from .unknowns import (
    Condition,
    Conditions,
    Consumer,
    Coroutine,
    Failure,
    Item,
    Lazy,
    Unknown,
    origin_of,
)
from .values import MISSING, Emit, Names, Value

if TYPE_CHECKING:
    from .machine import Machine


class Closed(BaseException):
    """Unwinds the generator whose consumer wants no more."""


def generator(
    machine: Machine, name: str, body: Callable[[Emit], object], manages: bool = False
) -> Lazy:
    """`body` is given the function that yields. If it `manages`, its consumer's errors reach it."""
    branches = machine.branches
    state: Names = {"phase": "new"}

    def produce(take: Consumer) -> bool:
        if state["phase"] == "done":
            return True
        if state["phase"] != "new":
            machine.lose(f"{name} is resumed, which is not followed")
            return machine.each(Unknown(name), take)
        branches.assign(state, "phase", "running")
        depth, closed = len(branches.active), Closed()

        def emit(value: Value) -> None:
            conditions, inner = tuple(branches.active[depth:]), machine.switch(*outer)
            try:
                if not take(conditions, value):
                    raise closed
            except Raised as error:
                if manages:
                    raise
                raise closed from error
            finally:
                machine.switch(*inner)

        outer = machine.switch(list(branches.active), branches.journal, list(machine.frames))
        try:
            body(emit)
        except Closed as error:
            if error is not closed:
                raise
            if error.__cause__:
                raise error.__cause__ from None
            return False
        finally:
            machine.switch(*outer)
        branches.assign(state, "phase", "done")
        return True

    return Lazy(name, produce=produce, manages=manages)


def awaited(value: Value) -> Value:
    return lift(lambda each: each.run() if isinstance(each, Coroutine) else each, value)


def abandon(machine: Machine, value: Value) -> None:
    """Run what code that we can't see is given to run. How much of it is left is then unknown."""
    awaited(value)
    if isinstance(value, Lazy):
        value.produce(lambda conditions, item: not value.manages)
        value.produce = lambda take: machine.each(Unknown(value.origin), take)


def iterate(machine: Machine, iterable: Value) -> Lazy:
    """`iter`."""
    if isinstance(iterable, Lazy):
        return iterable
    held = iterable if isinstance(iterable, list) else machine.entries(iterable)
    state: Names = {"next": 0}

    def produce(take: Consumer) -> bool:
        while isinstance(at := state["next"], int) and at < len(held):
            machine.branches.assign(state, "next", at + 1)
            if not machine.each(held[at : at + 1], take):
                return False
        if not isinstance(at, int):
            return machine.each(Unknown("an iterator"), take)
        machine.branches.assign(state, "next", sys.maxsize)  # It stays spent if its list grows.
        return True

    return Lazy(origin_of(iterable), produce=produce)


def first(machine: Machine, iterator: Value, default: Value = MISSING) -> Value:
    """`next`. Past items that may be absent, neither this one nor any later one is known."""
    found: list[Item] = []

    def take(conditions: Conditions, item: Value) -> bool:
        found.append((conditions, item))
        return bool(found[0][0])

    machine.each(iterator, take)
    if found and found[0][0]:
        abandon(machine, iterator)
    if found:
        return Unknown("next(...)") if found[0][0] else found[0][1]
    return Failure("next(...)", error=StopIteration) if default is MISSING else default


def _derived(machine: Machine, iterable: Value, step: Callable[..., bool]) -> Lazy:
    source = iterate(machine, iterable)
    return Lazy(source.origin, produce=lambda take: source.produce(lambda *item: step(take, *item)))


def mapped(machine: Machine, function: Value, iterable: Value) -> Lazy:
    def step(take: Consumer, conditions: Conditions, item: Value) -> bool:
        with machine.branches.under(conditions):
            result = machine.call(function, item)
        return take(conditions, result)

    return _derived(machine, iterable, step)


def filtered(machine: Machine, test: Value, iterable: Value) -> Lazy:
    def step(take: Consumer, conditions: Conditions, item: Value) -> bool:
        verdict, is_certain = truth(item if test is None else machine.call(test, item))
        if not is_certain:
            return take((*conditions, Condition("a filter keeps it", verdict)), item)
        return not verdict or take(conditions, item)

    return _derived(machine, iterable, step)


def enumerated(machine: Machine, iterable: Value, start: Value = 0) -> Lazy:
    state: Names = {"index": start}

    def step(take: Consumer, conditions: Conditions, item: Value) -> bool:
        index = state["index"]
        is_fixed = isinstance(index, int) and not conditions
        machine.branches.assign(state, "index", index + 1 if is_fixed else Unknown("an index"))
        return take(conditions, (index, item))

    return _derived(machine, iterable, step)


def zipped(machine: Machine, *iterables: Value, strict: Value = False) -> Lazy:
    lead, *others = [iterate(machine, each) for each in iterables or [()]]

    def produce(take: Consumer) -> bool:
        wants_more = True

        def step(conditions: Conditions, item: Value) -> bool:
            nonlocal wants_more
            row = (item, *(first(machine, each) for each in others))
            if conditions or any(type(part) is Unknown for part in row[1:]):
                wants_more = machine.each(Unknown("zip(...)"), take)
            elif not any(isinstance(part, Failure) for part in row):
                wants_more = take((), row)
                return wants_more
            return False

        lead.produce(step)
        return wants_more

    return Lazy("zip(...)", produce=produce)


def quantified(decisive: bool, machine: Machine, iterable: Value) -> Value:
    """`any`, or for `False`, `all`."""
    doubts: list[tuple[Value, int]] = []

    def take(conditions: Conditions, item: Value) -> bool:
        verdict = truth(item)
        if verdict != (not decisive, True):
            doubts.append((item, machine.writes + machine.registrations))
        return verdict != (decisive, True) or bool(conditions)

    is_decided = not machine.each(iterable, take)
    if doubts and doubts[0][1] != machine.writes + machine.registrations:
        machine.gap("this may stop early; whatever that would change is missing")
    if is_decided:
        return decisive
    return Unknown(origin_of(doubts[-1][0])) if doubts else not decisive
