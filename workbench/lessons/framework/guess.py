"""The question that a learner answers before looking at the result."""

from functools import partial
from typing import NamedTuple

import panel as pn

from workbench.lessons.framework.parts import CARD, Text, as_html, button, html, stack
from workbench.plots.style import typeset


class Guess(NamedTuple):
    """A question, its options, the right one, and why: true whatever the seed and the settings."""

    question: str
    options: tuple[str, ...]
    answer: str
    explanation: str


def guess_card(guess: Guess) -> pn.Column:
    """Asks without blocking the screen, and gives way to the explanation once answered."""
    feedback = Text(kind="note")

    def respond(choice: str) -> None:
        verdict = "Yes:" if choice == guess.answer else f"You said “{choice}”. The answer:"
        with pn.io.hold():
            feedback.text = f"{verdict} {guess.answer.rstrip('.')}.\n{guess.explanation}"
            for option in options:
                option.visible = False

    look = {"fontSize": "0.9rem", "fontWeight": 400, "lineHeight": 1.25, "minHeight": 0}
    options = [button(typeset(text), partial(respond, text), sx=look) for text in guess.options]
    question = html(
        f'<div class="eyebrow">Guess first</div>'
        f'<p style="font-size:0.92rem;line-height:1.3">{as_html(guess.question)}</p>'
    )
    return stack(question, *options, feedback, gap=0.3, styles=CARD)
