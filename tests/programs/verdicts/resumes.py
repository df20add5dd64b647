"""resumes.py [MAP_LOCATION]: two ranks in turn resume from what the first has saved."""

import os
import subprocess
import sys

if "RANK" not in os.environ:
    for rank in "01":
        subprocess.run([sys.executable, *sys.argv], env=os.environ | {"RANK": rank}, check=True)
    sys.exit()

import torch

torch.cuda.set_device(int(os.environ["RANK"]))
weights = torch.empty(2048, 2048, device="cuda")
if os.environ["RANK"] == "0":
    torch.save(weights, "last.pt")
weights.copy_(torch.load("last.pt", *sys.argv[1:]))  # The load.
