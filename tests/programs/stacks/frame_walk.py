import sys


def callers():
    """The stack above the function that calls this, as Python sees it, innermost first."""
    frame = sys._getframe(1).f_back
    stack = []
    while frame is not None:
        stack.append([frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name])
        frame = frame.f_back
    return stack
