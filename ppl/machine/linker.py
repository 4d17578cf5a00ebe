"""Loads compiled code when it is first called, and keeps what all machines in a process share."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, cached_property, partial
from types import CodeType, FunctionType
from typing import Any, Protocol
from weakref import WeakValueDictionary

from ppl.machine import layout, memory
from ppl.machine.core import builtins, objects, stand_ins  # noqa: F401
from ppl.machine.subset import classes
from ppl.machine.subset.names import CLASS_NUMBERS, SPECIAL_WORDS, symbol_name
from ppl.machine.subset.paths import Path, definition_of, is_compilable, path_of, resolve
from ppl.machine.subset.store import compile_unit, stored
from ppl.native.code import jit
from ppl.runtime.members import builtin_method
from ppl.source import Span

MOST_CONSTANTS = 1 << 22
MOST_LABELS, LONGEST_LABEL = 20_000, 50
STATIC_CHUNK = 1 << 20
_NOT_FOUND = layout.SPECIAL_SLOT

Key = tuple[Any, ...]


class Owner(Protocol):
    """A program, which answers for the descriptors and constants that it asked for."""

    def compile(self, descriptor: int) -> None: ...
    def constant(self, number: int) -> object: ...


class Linker:
    def __init__(self) -> None:
        self.tables = memory.Region(8 * layout.SLOTS * layout.MOST_CLASSES)
        self._chunks = [memory.Region(STATIC_CHUNK)]
        self._symbols: dict[str, int] = {}
        self._units: dict[str, int] = {}
        self._strings: dict[str, int] = {}
        self.shapes: dict[tuple[str, ...], int] = {}
        self._functions: dict[Path, int] = {}
        # Each class by its number, as a path until it is needed.
        self._classes: dict[int, type | Path] = {n: cls for cls, n in CLASS_NUMBERS.items()}
        self._class_numbers: dict[object, int] = dict(CLASS_NUMBERS.items())
        self._slots: list[Key] = [("new",)]
        self._slot_numbers: dict[Key, int] = {}
        self._spans: dict[Span, int] = {}
        self._expressions: list[Any] = []
        self._constants: dict[int, Callable[[], object]] = {}
        self._constant_count = 0
        # What to compile when code is wanted for a cell or a descriptor.
        self._waiting: dict[int, Callable[[], int]] = {}
        # The path of each static function, and of the code of each descriptor of a closure.
        self.paths: dict[int, Path] = {}
        self.objects: dict[int, object] = {}
        self.owners: WeakValueDictionary[object, Any] = WeakValueDictionary()

    # Static memory

    def cell(self, *words: int) -> int:
        """A cell that no collector frees."""
        size = 8 * len(words)
        try:
            address = self._chunks[-1].take(size)
        except MemoryError:
            self._chunks.append(memory.Region(max(size, STATIC_CHUNK)))
            address = self._chunks[-1].take(size)
        memory.store_words(address, words)
        return address

    def string(self, text: str) -> int:
        if text in self._strings:
            return self._strings[text]
        with jit.LOCK:
            if text not in self._strings:
                words, characters = memory.string_contents(text)
                word = memory.fill_string(cell := self.cell(*[0] * words), text, characters)
                memory.store(cell, 0, memory.load(cell) | layout.INTERNED)
                self._strings[text], self.objects[word] = word, text
        return self._strings[text]

    def short_string(self, text: str) -> int | None:
        """Data's names and labels are interned too, while there is room."""
        is_welcome = len(text) <= LONGEST_LABEL and len(self._strings) < MOST_LABELS
        return self.string(text) if is_welcome else self._strings.get(text)

    def shape(self, keys: tuple[str, ...]) -> int:
        """The address of the keys that some objects share."""
        if keys not in self.shapes:
            self.shapes[keys] = self.cell(*map(self.string, keys), 0)
        return self.shapes[keys]

    def descriptor(self, name: str, is_program: bool = False) -> int:
        return self.cell(self.helper(objects.call_unlinked), self.string(name), is_program, 0)

    def function(self, path: Path) -> int:
        """The word of a function that needs no closure, because its free variables are fixed."""
        if path not in self._functions:
            descriptor = self.descriptor(symbol_name(path))
            self._waiting[descriptor] = partial(self._boxed, path, None)
            word = memory.tagged(layout.FUNCTION, self.cell(layout.FUNCTION_CLASS, descriptor))
            self._functions[path], self.paths[word] = word, path
        return self._functions[path]

    def closure_descriptor(self, path: Path) -> int:
        if path not in self._functions:
            descriptor = self._functions[path] = self.descriptor(symbol_name(path))
            self._waiting[descriptor] = partial(self.unit, ("boxed", path, None))
            self.paths[descriptor] = path
        return self._functions[path]

    @property
    def python_descriptor(self) -> int:
        """That of every function that the machine only holds a handle to."""
        if () not in self._functions:
            self._functions[()] = self.cell(self.helper(objects.call_python), self.string(""), 0)
        return self._functions[()]

    @cached_property
    def other_callee(self) -> int:
        """The cell of a function whose code calls anything that is not a function."""
        return self.cell(layout.FUNCTION_CLASS, self.cell(self.helper(objects.call_other)))

    def span(self, span: Span) -> int:
        """Addresses compare by their spans, so each has one word."""
        if span not in self._spans:
            cell = self.cell(self.class_number(Span) | layout.FOREIGN, 0)
            self._spans[span] = memory.tagged(layout.OBJECT, cell)
            self.objects[self._spans[span]] = span
        return self._spans[span]

    def object_of(self, word: int) -> Any:
        """The Python object for a static word, or None."""
        if word in self.paths and word not in self.objects:
            self.objects[word] = resolve(self.paths[word])
        found = self.objects.get(word)
        return self.owners[word].objects[word] if found is None and word in self.owners else found

    def expression(self, number: int) -> Any:
        if type(source := self._expressions[number - 1]) is str:
            self._expressions[number - 1] = function = eval(source, {})
            function.__doc__ = source.partition(": ")[2]
        return self._expressions[number - 1]

    def immediate(self, value: object) -> int | None:
        """The word for a value, if it is the same on every machine and costs little to keep."""
        if value is None or type(value) is bool:
            return SPECIAL_WORDS[value]
        if isinstance(value, type):
            return layout.CLASSES + self.class_number(value)
        if type(value) is FunctionType and not value.__code__.co_filename.startswith("<ppl"):
            path = path_of(value)
            return None if path is None else self.function(path)
        return None

    # Numbers

    def class_number(self, cls: type | Path) -> int:
        if cls not in self._class_numbers:
            key = (path_of(cls) or cls) if isinstance(cls, type) else cls
            if key not in self._class_numbers:
                if len(self._classes) + 1 >= layout.MOST_CLASSES:
                    raise MemoryError
                self._class_numbers[key] = len(self._classes) + 1
                self._classes[len(self._classes) + 1] = cls
            self._class_numbers[cls] = self._class_numbers[key]
        return self._class_numbers[cls]

    def class_of(self, number: int) -> Any:
        if type(found := self._classes[number]) is tuple:
            found = self._classes[number] = resolve(found)
        return found

    def slot(self, *key: Any) -> int:
        if key not in self._slot_numbers:
            # Programs can call any number of methods by name. The last slot finds none.
            if key[0] == "method" and len(self._slots) > layout.SLOTS // 2:
                return self.slot("no method")
            self._slot_numbers[key] = len(self._slots)
            self._slots.append(key)
        return self._slot_numbers[key]

    def slot_key(self, slot: int) -> Key:
        return self._slots[slot]

    def new_constant(self, owner: Owner | Callable[[], object]) -> int:
        number = self._constant_count = self._constant_count + 1
        if number >= MOST_CONSTANTS:
            raise MemoryError
        if callable(owner):
            self._constants[number] = owner
        else:
            self.owners["constant", number] = owner
        return number

    def constant(self, number: int) -> object:
        if number in self._constants:
            return self._constants[number]()
        return self.owners["constant", number].constant(number)

    def _symbol(self, symbol: Key) -> int:
        match symbol:
            case ("string", text):
                return self.string(text) & layout.PAYLOAD
            case ("function", path):
                return self.function(path) & layout.PAYLOAD
            case ("descriptor", path):
                return self.closure_descriptor(path)
            case ("class", path):
                return self.class_number(path)
            case ("slot", *key):
                return self.slot(*key)
            case ("constant", path):
                return self.new_constant(partial(resolve, path))
            case ("expression", source):
                self._expressions.append(source)
                return len(self._expressions)
            case ("cell", key):
                self._waiting[cell := self.cell(0)] = partial(self.unit, key)
                return cell
        return self.tables.address

    # Code

    def unit(self, key: Key) -> int:
        name = symbol_name(key)
        with jit.LOCK:
            if name not in self._units:
                code, symbols = stored(key, partial(compile_unit, key))
                for each, symbol in symbols.items():
                    if each not in self._symbols:
                        self._symbols[each] = self._symbol(symbol)
                        jit.define(each, self._symbols[each])
                (self._units[name],) = jit.load(code, [name])
            return self._units[name]

    def helper(self, function: Any) -> int:
        """The code of a function of the core, which takes ints and words as it is annotated."""
        return _helper(function)

    def link(self, cell: int) -> int:
        """Fill in a cell or a descriptor with the address of its code."""
        with jit.LOCK:
            if cell in self._waiting:
                memory.store(cell, layout.CODE, self._waiting[cell]())
            else:
                self.owners[cell].compile(cell)
            return memory.load(cell, layout.CODE)

    def optimise(self, descriptor: int) -> None:
        with jit.LOCK:
            self.owners[descriptor].optimise(descriptor)

    def _boxed(self, path: Path, owner: type | None) -> int:
        function = definition_of(resolve(path))
        if not (is_compilable(function) or function in builtins.STAND_INS):
            return self.helper(objects.call_python)
        return self.unit(("boxed", path, owner and path_of(owner)))

    def fill_slot(self, number: int, slot: int) -> int:
        with jit.LOCK:
            entry = self._entry(self.class_of(number), *self._slots[slot])
        memory.store(self.tables.address, number * layout.SLOTS + slot, entry)
        return entry

    def _entry(self, cls: type, what: str, name: Any = None) -> int:
        if what == "is":
            return _special(issubclass(cls, resolve(name)))
        if what == "ancestors":
            return 4 * self.new_constant(lambda: cls.__mro__)
        if what in ("method", "no method"):
            method = name and builtin_method(cls, name)
            return 4 * self.new_constant(lambda: method) if method else _NOT_FOUND
        methods = builtins.METHODS.get(dict if issubclass(cls, dict) else cls)
        if what == "call" and methods and name in vars(methods):
            path = "attribute", path_of(methods), name
            return self.unit(("boxed", path, path_of(dict if issubclass(cls, dict) else cls)))
        if what == "new" and cls in builtins.STAND_INS:
            return self.unit(("boxed", path_of(builtins.STAND_INS[cls]), None))
        found = classes.has_layout(cls) and self._entry_of_instance(cls, what, name)
        return found or self.helper(objects.call_python)

    def _entry_of_instance(self, cls: type, what: str, name: str) -> int | None:
        if what == "new":
            return None if classes.is_record(cls) else self.unit(("new", path_of(cls)))
        member, is_field = classes.declared(cls, name), name in classes.fields_of(cls)
        if is_field and (what == "set" or (what == "get" and not classes.is_lazy(cls, name))):
            return 4 * classes.index_of(cls, name) + layout.FIELD_SLOT
        if what == "set":
            raise AttributeError(f"{cls.__name__} has no field {name}")
        if type(member) is bool and not is_field:
            return _special(member)
        is_method = not is_field and (callable(member) or isinstance(member, classmethod))
        if is_method and what == "call":
            return self._boxed(classes.member_path(cls, name), cls)
        return self.unit((what, path_of(cls), name)) if is_field or hasattr(cls, name) else None


def _special(value: bool) -> int:
    return 4 * (SPECIAL_WORDS[value] - layout.NONE) + layout.SPECIAL_SLOT


@cache
def _helper(function: Any) -> int:
    code: CodeType = function.__code__
    notes = [function.__annotations__[name] for name in code.co_varnames[: code.co_argcount]]
    known = tuple([("register", path_of(int if note == "int" else object)) for note in notes])
    return LINKER.unit(("direct", path_of(function), known))


LINKER = Linker()
