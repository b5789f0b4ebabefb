"""What every phone network takes and gives."""

from typing import NamedTuple

from torch import Tensor, nn

from vhtools.formats.units import FRAME_SAMPLES

TRACK_COUNT = 5


class Outputs(NamedTuple):
    """Logits, each (batch, frames, classes). A network gives no columns for what it cannot tell.

    The sigmoids of `tracks` are the frame's share of a dictionary phone, its share of a syllable,
    the nearness of a phone boundary to its start, and the probabilities that its phone is the
    first and the last of a word.
    """

    phones: Tensor
    tracks: Tensor
    languages: Tensor

    @classmethod
    def of_phones(cls, phones: Tensor) -> Outputs:
        return cls(phones, phones[:, :, :0], phones[:, :, :0])


class PhoneNetwork(nn.Module):
    """`forward(samples, frames)` takes (batch, samples) of an even number of frames.

    `frames` gives each row's even length where rows are padded, and no row's result depends on
    the others.
    """

    @staticmethod
    def frame_count(samples: Tensor) -> int:
        return samples.shape[1] // FRAME_SAMPLES

    def own_weights(self) -> dict[str, Tensor]:
        """The weights that training sets, as opposed to those of a downloaded encoder."""
        return {name: value for name, value in self.named_parameters() if value.requires_grad}
