"""Our own wait beside rclpy's executor."""

import pytest
import rclpy

from dronerl_nodes.ros import topics

pytestmark = pytest.mark.graph

WORDS = topics.Topic("words", "std_msgs/msg/String", topics.EVENT)


def test_a_task_that_starts_another_is_followed_to_the_end(node):
    """As an action's result is."""
    done = []

    def link(left):
        rclpy.get_global_executor().create_task(link, left - 1) if left else done.append(True)

    assert not node.linger(lambda: done, 0.2)
    link(5)
    assert node.linger(lambda: done, 10.0)


def test_a_callback_may_destroy_a_subscription_whose_message_has_come(node):
    heard, publisher = [], node.publisher(WORDS)

    def first(message):
        heard.append(message.data)
        node.destroy_subscription(second)

    node.subscribe(WORDS, first)
    second = node.subscribe(WORDS, lambda _: heard.append("second"))
    assert node.linger(lambda: publisher.get_subscription_count() == 2, 10.0)
    publisher.publish(publisher.msg_type(data="first"))
    assert node.linger(lambda: heard, 10.0) and not node.linger(lambda: len(heard) > 1, 0.2)


def test_what_a_callback_raises_ends_the_spin(node):
    node.every_real(0.01, lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        node.linger(lambda: False, 10.0)
