"""Giving the training methods a run's rows and generators."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from l2a.data.corpus import Corpus
from l2a.data.records import Row
from l2a.distillation.methods.protocol import Setup, Vary
from l2a.errors import L2AError
from l2a.generators.checked import create_generators
from l2a.generators.guard import Guard
from l2a.generators.protocol import Request
from l2a.options import Job
from l2a.randomness import generator_for
from l2a.tasks.task import Task

_TRIED_ROWS = 32


def method_setup(job: Job, corpus: Corpus, task: Task) -> Setup:
    config = job.config

    @cache
    def generator(name: str) -> Vary:
        (made,) = create_generators(job, [name])
        if made.writes_anew or name == "crossover":
            raise L2AError(
                f"A consistency method needs edits of one text, which {name!r} does not make."
            )
        # A variant must keep the label that was guessed for its text.
        request = Request(
            [],
            1,
            generator_for(config.seed, name),
            keep_label=True,
            most_tokens=config.data.max_length,
            strength=(0, 1 / 3),
            corpus=corpus.unlabeled,
            examples=corpus.train,
            protected=Guard.of(config.generation),
        )

        def vary(texts: Sequence[str], rng: np.random.Generator) -> list[str]:
            rows = [Row(text, None, "unlabeled", index) for index, text in enumerate(texts)]
            outputs = zip(texts, made.generate(replace(request, rows=rows, rng=rng)), strict=True)
            return [variants[0].text if variants else text for text, variants in outputs]

        vary([row.text for row in corpus.train[:_TRIED_ROWS]], request.rng)
        made.require_output()
        return vary

    return Setup(config, task, corpus.labelled, corpus.unlabeled, corpus.source, generator)
