"""The confined process in which a model's code runs, on copies of the user's variables."""

from nbcrew.worker.client import Execution, Worker
from nbcrew.worker.guard import room_for_worker
from nbcrew.worker.parcel import Parcel
from nbcrew.worker.process import Confinement

__all__ = ["Confinement", "Execution", "Parcel", "Worker", "room_for_worker"]
