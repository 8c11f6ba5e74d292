from dataclasses import dataclass


@dataclass
class Dimension:
    name: str
    value: object

    def __str__(self) -> str:
        return f"{self.name}:{self.value}"
