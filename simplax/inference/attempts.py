"""Decodes sentences, and tries again with their doubtful words kept until a rewrite is sound.

Undoing a doubtful edit would garble the sentence, since edits depend on one another.
"""

import dataclasses
from collections.abc import Callable, Iterable, Sequence

from input_pipeline.encoding.controls import with_chosen_controls
from input_pipeline.encoding.examples import Example
from input_pipeline.settings import ControlSettings
from simplax.config.settings import SimplifierSettings
from simplax.decoding.decoder import Decoded
from simplax.decoding.options import Options
from simplax.inference.choice import Chooser, Draft
from simplax.inference.meaning.rules import quoted_spans


def attempt_all(
    drafts: Sequence[Draft],
    decode: Callable[[list[Example], Options, ControlSettings], Iterable[dict[int, Decoded]]],
    chooser: Chooser,
    settings: SimplifierSettings,
    options: Options,
) -> None:
    """Fills each draft with hypotheses, in up to three rounds.

    The second keeps the doubtful words, and the third also asks for less. A round is skipped for
    a sentence that has a sound rewrite, or that the model would be asked the same about. Under
    `decode.greedy_first`, only the second round runs the beam.

    For a grade, rounds that ask for more and more come first, until a sound rewrite reaches it.
    """
    own = settings.decode.controls
    ladder = [] if options.grade is None else [(options, one) for one in options.ladder(own)]
    quick = (
        dataclasses.replace(options, beam=1) if options.greedy_first(settings.decode) else options
    )
    first = options.controls(own)
    usual = [(quick, first), (options, first), (quick, options.gentler(own))]
    asked: set[tuple[int, str]] = set()
    for number, (search, controls) in enumerate([*ladder, *usual]):
        waiting, examples = [], []
        for index, draft in enumerate(drafts):
            best = chooser.best(draft)
            if best and (number >= len(ladder) or chooser.reaches_grade(best.text)):
                continue
            example = _with_marks(draft, chooser) if settings.text.keep_marks else draft.example
            chosen = with_chosen_controls(example, controls)
            numbers = chosen.controls if settings.text.controls else None
            level = chosen.level if settings.text.levels else None
            request = index, repr((chosen.keep, numbers, level, search.beam))
            if request not in asked:
                asked.add(request)
                waiting.append(draft)
                examples.append(example)
        for found in decode(examples, search, controls):
            chooser.add([waiting[at] for at in found], [one.candidates for one in found.values()])
            for at, one in found.items():
                waiting[at].details = waiting[at].details or one.details


def _with_marks(draft: Draft, chooser: Chooser) -> Example:
    """Marks protected terms, quotations, and what the failed hypotheses put in doubt."""
    words = draft.example.source
    spans = [
        *chooser.protected(draft, words),
        *(quoted_spans(words) if chooser.max_risk is not None else ()),
    ]
    keep = {place for span in spans for place in span}
    failed = [one for one in draft.hypotheses if not chooser.passes(one)]
    keep.update(place for one in failed for place in one.assessment.doubtful)
    return dataclasses.replace(draft.example, keep=tuple(sorted(keep)))
