"""Talks to the lab's RabbitMQ through pika, as a site's consumer would. Run it inside the lab."""
import json
import os
import sys

import pika


def drain(channel, queue):
    count = channel.queue_declare(queue, passive=True).method.message_count
    if count == 0:
        return
    for method, properties, body in channel.consume(queue):
        print(json.dumps({"id": properties.message_id, "type": properties.type,
                          "delivery_mode": properties.delivery_mode,
                          "content_type": properties.content_type, "text": body.decode()}))
        if method.delivery_tag == count:
            channel.basic_ack(count, multiple=True)
            return


def main(verb, queue, arguments="{}"):
    with pika.BlockingConnection(pika.URLParameters(os.environ["STEWARD_LAB_AMQP"])) as connection:
        channel = connection.channel()
        if verb == "declare":
            channel.queue_declare(queue, durable=True, arguments=json.loads(arguments))
        elif verb == "drain":
            drain(channel, queue)
        elif verb == "delete":  # Only if empty: the sender does not resend a confirmed message.
            channel.queue_delete(queue, if_empty=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
