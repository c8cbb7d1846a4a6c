"""Confine this process on Linux: Landlock decides about files, and seccomp about system calls."""

import errno
import os
import pwd
from contextlib import suppress
from pathlib import Path
from socket import AF_UNIX, SOCK_CLOEXEC, SOCK_STREAM

import landlockpy
import seccompy
from landlockpy import AccessFS
from seccompy import Action, ArgCmp, CmpOp

OLDEST_LANDLOCK = 3  # Linux 6.2. Before it, a file that can be read can also be emptied.
_SYSTEM_FILES = """
    /dev/urandom /etc/ld.so.cache /etc/localtime /proc/cpuinfo /proc/meminfo /proc/self /proc/stat
    /sys/devices/system/cpu /usr/share/fonts /usr/share/zoneinfo
"""
# What computing needs. Left out are sockets, new processes, signals to other processes, changes to
# a file's mode, owner or times (which Landlock does not govern), and all that only root may do.
_SYSTEM_CALLS = """
    read readv pread64 write writev pwrite64 lseek sendfile open openat close dup dup2 dup3
    stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink readlinkat
    getdents64 getcwd chdir mkdir mkdirat rmdir unlink unlinkat rename renameat ftruncate fsync
    mmap munmap mremap mprotect madvise brk futex set_robust_list rseq exit exit_group
    rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack restart_syscall alarm setitimer
    clock_gettime clock_getres clock_nanosleep nanosleep gettimeofday times getrusage
    getpid getppid gettid getuid geteuid getgid getegid getcpu getrandom uname sysinfo
    sched_yield sched_getaffinity pipe2 poll ppoll select pselect6 sendto recvfrom getsockname
    epoll_create1 epoll_ctl epoll_wait epoll_pwait listxattr
"""
# These report success and do nothing, so that files can be copied within the scratch folder.
_IGNORED_CALLS = ("chmod", "fchmod", "fchmodat", "utimensat")
_CLONE_THREAD = 0x10000
_DESCRIPTOR_COMMANDS = (0, 1, 2, 3, 4, 1030)  # of fcntl: copy a descriptor, get or set its flags
_DESCRIPTOR_REQUESTS = (0x5421, 0x5451)  # of ioctl: FIONBIO and FIOCLEX


def obstacle() -> str:
    """Return why this kernel cannot confine code, or "" if it can."""
    try:
        if landlockpy.abi_version() < OLDEST_LANDLOCK:
            return "this kernel's Landlock is missing, turned off or too old"
        if not seccompy.supported():
            return "this kernel has no seccomp"
        seccompy.syscall_nr("read")  # It knows the system calls of x86-64 and ARM64 only.
    except OSError as error:
        return f"Landlock or seccomp is refused ({error})"
    return ""


def become(user: str) -> None:
    """Give up root for the rights of `user`, who then owns the working folder."""
    account = pwd.getpwnam(user)
    os.chown(Path.cwd(), account.pw_uid, account.pw_gid)
    os.setgroups([])
    os.setgid(account.pw_gid)
    os.setuid(account.pw_uid)


def restrict_files(readable: list[str], listable: list[str]) -> None:
    """Allow these paths and a few of the system's to be read, and the working folder written."""
    reading = AccessFS.READ_FILE | AccessFS.READ_DIR
    writing = AccessFS.WRITE_FILE | AccessFS.TRUNCATE | AccessFS.REFER
    making = AccessFS.MAKE_REG | AccessFS.MAKE_DIR | AccessFS.REMOVE_FILE | AccessFS.REMOVE_DIR
    with landlockpy.Ruleset() as rules:
        for path in map(Path, [*readable, *_SYSTEM_FILES.split()]):
            with suppress(FileNotFoundError, PermissionError):
                rules.allow_path(path, reading if path.is_dir() else AccessFS.READ_FILE)
        for folder in listable:
            rules.allow_path(folder, AccessFS.READ_DIR)
        rules.allow_path(os.devnull, AccessFS.READ_FILE | AccessFS.WRITE_FILE)
        rules.allow_path(Path.cwd(), reading | writing | making)
        rules.restrict()


def restrict_system_calls() -> None:
    """Refuse every system call but those that computing needs."""
    calls = seccompy.Filter(default=Action.ERRNO | errno.EPERM)
    for name in _SYSTEM_CALLS.split():
        with suppress(ValueError):  # ARM64 lacks the older calls, such as `open`.
            calls.allow(name)
    for name in _IGNORED_CALLS:
        with suppress(ValueError):
            calls.errno(name, 0)
    calls.allow("clone", args=[ArgCmp(0, CmpOp.MASKED_EQ, _CLONE_THREAD, mask=_CLONE_THREAD)])
    calls.errno("clone3", errno.ENOSYS)  # Its flags cannot be filtered. The C library uses `clone`.
    calls.allow("tgkill", args={0: os.getpid()})
    calls.allow("prlimit64", args={0: 0})  # its own limits
    # asyncio needs a connected pair. Unlike a pair for datagrams, it can reach nothing else.
    calls.allow("socketpair", args={0: AF_UNIX, 1: SOCK_STREAM | SOCK_CLOEXEC})
    for command in _DESCRIPTOR_COMMANDS:
        calls.allow("fcntl", args={1: command})
    for request in _DESCRIPTOR_REQUESTS:
        calls.allow("ioctl", args={1: request})
    calls.load()
