"""The program of a worker process. The server starts it, and its folder leads the import path."""

from inferry_worker.loop import main

main()
