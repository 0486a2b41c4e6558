"""The sizes of the residual adapter's network."""

from typing import Self

from pydantic import Field, PositiveInt, model_validator

from vt_bridge_ros.core.policy.corrector import Settings


class VtBridgeSettings(Settings):
    """The paper gives 0.98M parameters and no sizes. These defaults give 981,446 with its horizon of 50."""

    window: int = Field(50, ge=1, le=250, description="Steps of load that the force encoder sees")
    width: int = Field(128, ge=2, le=2048, multiple_of=2, description="Features of a token")
    heads: int = Field(4, ge=1, description="Attention heads")
    layers: int = Field(2, ge=1, le=16, description="Transformer layers of each encoder")
    feed_forward: int = Field(512, ge=1, le=8192, description="Hidden units in a layer's feed-forward network")
    head: tuple[PositiveInt, PositiveInt] = Field((384, 192), description="Hidden units of the MLP on both encoders")
    step_index: bool = Field(False, description="Tell that MLP which step of the chunk it corrects")

    @model_validator(mode="after")
    def _heads_share_the_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError("`width` must be a multiple of `heads`")
        return self

    @property
    def span(self) -> int:
        """How many tokens a causal layer attends to, such that all layers together reach across the window."""
        return (self.window - 1) // self.layers + 1
