"""One replica's model, with what its HTTP routes and its streams both need."""

import asyncio
import base64
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import numpy as np

from csiray.bundle import Predictor
from csiray.bundle.pictures import png_bytes
from csiray.models.scaler import Scaler
from csiray.serving import metrics
from csiray.serving.batcher import Batcher
from csiray.serving.hub import HubCall
from csiray.serving.settings import Settings

_REPORT_S = 1


class Service:
    def __init__(self, predictor: Predictor, settings: Settings, hub: HubCall) -> None:
        self.predictor, self.settings, self.hub = predictor, settings, hub
        self.tally = metrics.Tally()
        self._batcher = Batcher(predictor.predict_arrays)

    async def answers(self, features: np.ndarray, present: np.ndarray, *, png: bool = False) -> list[dict[str, Any]]:
        """With `png`, a picture is given as a PNG file in base64."""
        answers, png = [], png and self.predictor.target.kind == "pictures"
        for prediction, heard in zip(await self._batcher(features, present), present, strict=True):
            # A picture that goes out as a PNG is not made into lists first.
            answer = self.predictor.describe(prediction[:0] if png else prediction, heard)
            if png and not answer.get("abstained"):
                answer["prediction"] = base64.b64encode(png_bytes(prediction)).decode()
            self.tally.note_answer(answer)
            answers.append(answer)
        return answers

    async def metrics(self) -> bytes:
        await self._report()
        predictor = self.predictor
        shape = (len(predictor.stations), *predictor.inputs.shape)
        scalers = (part for part in predictor.model.modules() if isinstance(part, Scaler) and part.mean.shape == shape)
        training = next(((part.mean.numpy(), part.deviation.numpy()) for part in scalers if part.mean.any()), None)
        return metrics.render(await self.hub("totals"), predictor.name, predictor.stations, training)

    @asynccontextmanager
    async def lifespan(self, app: object) -> AsyncIterator[None]:
        reporting = asyncio.create_task(self._keep_reporting())
        try:
            yield
        finally:
            reporting.cancel()

    async def _keep_reporting(self) -> None:
        while True:
            with suppress(ConnectionError):
                await self._report()
            await asyncio.sleep(_REPORT_S)

    async def _report(self) -> None:
        tally, self.tally = self.tally, metrics.Tally()
        await self.hub("report", tally)
