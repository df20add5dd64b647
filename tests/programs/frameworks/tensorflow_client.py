"""tensorflow_client.py CASE"""

import sys

import numpy as np
import tensorflow as tf
from points import point, settled

history = []


def counters():
    read = tf.config.experimental.get_memory_info
    return {f"cuda:{index}": {"used": read(f"GPU:{index}")["current"]} for index in (0, 1)}


@tf.function
def step(values):
    return tf.concat([values, values], 0), tf.concat([values, values, values], 0)


def exact():
    # A device takes a little scratch memory with its first operation.
    for device in "GPU:0", "GPU:1":
        with tf.device(device):
            tf.identity(np.ones(1, np.float32))
    matrix = tf.identity(np.ones((1000, 300), np.float32))  # put
    point("put", settled(counters))
    history.append(tf.concat([matrix, matrix], 0))  # eager
    point("eager", settled(counters))
    history.append(step(matrix))  # function
    with tf.device("GPU:1"):
        history.append(tf.identity(np.ones(1 << 18, np.float32)))  # other device
    point("function", settled(counters))
    history.clear()
    point("freed", settled(counters))


def leak():
    state = tf.identity(np.ones((256, 512), np.float32))
    for _ in range(30):
        history.append(step(state)[0])  # leak


def runs_out():
    part = tf.raw_ops.Empty(shape=[5, 1 << 28], dtype=tf.float32)
    tf.concat([part, part], 0)  # runs out


globals()[sys.argv[1]]()
