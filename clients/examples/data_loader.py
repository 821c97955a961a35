"""Trains a small network to find a ball, on pictures that a DataLoader's workers ask for."""

import numpy as np
import torch
from common import STUDIO, options

import photond


class Pictures(torch.utils.data.Dataset):  # type: ignore[misc]
    """Each picture with the ball's mask. A worker gets a copy of the client, to the same daemon."""

    def __init__(self, client: photond.Client, count: int, size: int, spp: int) -> None:
        self.client, self.count, self.size, self.spp = client, count, size, spp

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> tuple[torch.Tensor, torch.Tensor]:
        random = np.random.default_rng(index)
        angle, height = random.uniform([0, 1], [2 * np.pi, 4])
        frame = self.client.render(
            width=self.size,
            height=self.size,
            spp=self.spp,
            seed=index,
            camera={"position": [6 * np.sin(angle), height, 6 * np.cos(angle)]},
            patch={"objects": {"ball": {"translation": random.uniform(-1, 1, 3) * [1, 0, 1]}}},
            labels=["mask"],
        )
        color = torch.from_numpy(frame.array).permute(2, 0, 1)
        return color, torch.from_numpy(frame.mask("ball"))[None].float()


if __name__ == "__main__":  # Spawned workers import this file.
    args = options(__doc__, "network.pt", count=400)
    torch.manual_seed(0)
    layers = torch.nn.Conv2d(3, 8, 3, padding=1), torch.nn.ReLU(), torch.nn.Conv2d(8, 1, 1)
    network = torch.nn.Sequential(*layers)
    optimizer = torch.optim.Adam(network.parameters(), lr=0.05)
    with photond.start() as daemon:
        daemon.load(STUDIO)
        pictures = Pictures(daemon, args.count, args.size, args.spp)
        loader = torch.utils.data.DataLoader(
            pictures, batch_size=4, num_workers=2, multiprocessing_context="spawn"
        )
        for colors, masks in loader:
            loss = torch.nn.functional.binary_cross_entropy_with_logits(network(colors), masks)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            print(f"{loss.item():.4f}")
    torch.save(network.state_dict(), args.output)
