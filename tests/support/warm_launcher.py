"""Has the process at a socket run a command in our place, and exits as that does. See warm.py."""

import marshal
import os
import socket
import sys

address, *arguments = sys.argv[1:]
with socket.socket(socket.AF_UNIX) as connection:
    connection.connect(address)
    socket.send_fds(connection, [b"."], [0, 1, 2])
    connection.sendall(marshal.dumps((arguments, os.getcwd(), dict(os.environ))))
    sys.exit(int(connection.recv(16)))
