"""Trains on generated images, and asserts which transforms and loads a dry run omits."""

import numpy
import torch
from PIL import Image
from torch.utils.data import DataLoader, Dataset, default_collate
from torchvision.transforms.transforms import Compose

model = torch.nn.Conv2d(3, 1, 1).cuda()
optimizer = torch.optim.SGD(model.parameters(), 0.1)


class Images(Dataset):
    def __init__(self, sizes, output_size=None):
        self.sizes, self.output_size = sizes, output_size
        self.load_count = self.transform_count = 0
        self.transform = Compose([self.convert_image])

    def convert_image(self, image):
        self.transform_count += 1
        image = image.resize((self.output_size,) * 2) if self.output_size else image
        return torch.from_numpy(numpy.array(image)).permute(2, 0, 1).float()

    def __len__(self):
        return len(self.sizes)

    def __getitem__(self, index):
        self.load_count += 1
        return self.transform(Image.new("RGB", self.sizes[index])), index


def collate_padded(samples):
    height, width = (max(image.size(axis) for image, _ in samples) for axis in (1, 2))
    return default_collate([(image.new_zeros(3, height, width), label) for image, label in samples])


def run_step(images):
    model(images.cuda()).sum().backward()
    optimizer.step()
    return tuple(images.shape[2:])


dataset = Images([(40 + index % 4, 30) for index in range(640)], output_size=64)
images, labels = next(iter(DataLoader(dataset, 64)))
assert (images.shape, labels.tolist()) == ((64, 3, 64, 64), list(range(64)))
assert dataset.transform_count < 16

# One image is larger, or has another aspect ratio, than all before it.
for position, size in ((500, (90, 90)), (20, (4, 100))):
    loader = DataLoader(Images([(30, 30)] * position + [size] + [(30, 30)] * 139), 32, collate_fn=collate_padded)
    assert max(run_step(images) for images, _ in loader)[0] == size[1]

loader, shapes = DataLoader(dataset, 32), []
for epoch in (0, 1, 2):
    load_count = dataset.load_count
    for index, (images, _) in enumerate(loader):
        shapes.append(run_step(images))
        dataset.output_size = 96 if (epoch, index) == (2, 0) else dataset.output_size
    assert epoch != 1 or dataset.load_count - load_count < 32, "the batches of the first epoch are reused"
assert shapes[-1] == (96, 96), "a change within an epoch is seen"
