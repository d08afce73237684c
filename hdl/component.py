"""A base for components whose ports a type checker can read."""

from typing import ClassVar

from amaranth.lib import wiring


class Component(wiring.Component):
    """Declares a port as `name: Any = In(shape)`, since `name: In(shape)` is not a valid type.

    A port whose shape depends on a parameter is annotated alone, and passed to `__init__`.
    """

    _declared: ClassVar[dict[str, wiring.Member]] = {}

    def __init_subclass__(cls) -> None:
        ports = {name: v for name, v in vars(cls).items() if isinstance(v, wiring.Member)}
        cls._declared = cls._declared | ports
        for name in ports:
            delattr(cls, name)

    def __init__(self, **ports: wiring.Member) -> None:
        super().__init__(self._declared | ports, src_loc_at=1)
