"""A JupyterHub for a class, on a Linux machine with Docker: one container and one volume a student.

docs/docker.md says how to start it. It reads these variables:

MANYMODES_STUDENTS   the accounts of this machine that may log in, with commas between
MANYMODES_GPUS       the numbers of the GPUs to share out, such as 0,1; unset, the CPU image is used
MANYMODES_DATA       a folder of data sets, which every student can read
MANYMODES_SCALE      smoke, quick or paper
MANYMODES_MEMORY     the most memory for each student, such as 8G
MANYMODES_CPUS       the most cores for each student, such as 2
"""

import os
from typing import Any


def listed(variable: str) -> list[str]:
    """Return the words of a variable that has commas between them."""
    return os.environ.get(variable, "").replace(",", " ").split()


c: Any = get_config()  # type: ignore[name-defined]  # noqa: F821 (JupyterHub provides it.)
students, gpus = listed("MANYMODES_STUDENTS"), listed("MANYMODES_GPUS")
if not students:
    raise SystemExit("Set MANYMODES_STUDENTS to the accounts that may log in, such as ada,ben.")

c.Authenticator.allowed_users = set(students)
c.JupyterHub.ip = "127.0.0.1"  # Students come through your own HTTPS proxy, since they send passwords.

# Containers cannot reach the host's loopback, so the hub's API listens on their network's gateway.
c.JupyterHub.hub_ip = "172.30.0.1"
c.DockerSpawner.network_name = "manymodes"
c.DockerSpawner.use_internal_ip = True

c.JupyterHub.spawner_class = "docker"
c.DockerSpawner.image = "manymodes:cuda" if gpus else "manymodes:cpu"
c.DockerSpawner.remove = True  # The volume keeps the student's work, and a new image takes effect.
c.DockerSpawner.volumes = {"manymodes-{username}": "/home/lab/work"}
c.DockerSpawner.extra_host_config = {"cap_drop": ["ALL"], "security_opt": ["no-new-privileges:true"], "pids_limit": 4096}

# One student's runaway cell must not stop the class.
c.Spawner.mem_limit = os.environ.get("MANYMODES_MEMORY", "8G")
c.Spawner.cpu_limit = float(os.environ.get("MANYMODES_CPUS", "2"))

c.Spawner.default_url = "/lab/tree/00-start-here.ipynb"
c.Spawner.start_timeout = c.Spawner.http_timeout = 180  # A whole class may start at once.
c.Spawner.environment = {"MANYMODES_SCALE": os.environ.get("MANYMODES_SCALE", "quick")}

if data := os.environ.get("MANYMODES_DATA"):
    c.DockerSpawner.read_only_volumes = {os.path.abspath(data): "/data"}
    c.Spawner.environment["MANYMODES_DATA"] = "/data"


def share_out_gpus(spawner: Any) -> None:
    """Ask Docker for one card for this student, as `docker run --gpus device=N` would."""
    request = {"Driver": "nvidia", "DeviceIDs": [gpus[spawner.user.id % len(gpus)]], "Capabilities": [["gpu"]]}
    spawner.extra_host_config = {**spawner.extra_host_config, "device_requests": [request]}


if gpus:
    c.Spawner.pre_spawn_hook = share_out_gpus
