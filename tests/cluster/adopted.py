"""Has pam_slurm_adopt take in this process and its threads, and prints each thread's groups."""
import ctypes
import threading
from pathlib import Path

for _ in range(5):
    threading.Thread(target=threading.Event().wait, daemon=True).start()

pam = ctypes.CDLL("libpam.so.0", ctypes.RTLD_GLOBAL)  # The module does not link it.
handle, conversation = ctypes.c_void_p(), (ctypes.c_void_p * 2)()
assert pam.pam_start(b"sshd", b"student", conversation, ctypes.byref(handle)) == 0
assert pam.pam_acct_mgmt(handle, 0x8000) == 0  # PAM_SILENT
for path in Path("/proc/self/task").glob("*/cpu_resctrl_groups"):
    print(*path.read_text().split())
