{
  "rosbag2_bagfile_information": {
    "version": 5,
    "storage_identifier": "mcap",
    "starting_time": {
      "nanoseconds_since_epoch": 100100000000
    },
    "duration": {
      "nanoseconds": 10700000000
    },
    "message_count": 2172,
    "topics_with_message_count": [
      {
        "topic_metadata": {
          "name": "/dronerl_replay/model",
          "type": "dronerl/msg/ModelInfo",
          "serialization_format": "cdr",
          "offered_qos_profiles": "[{\"history\": 1, \"depth\": 10, \"reliability\": 1, \"durability\": 2, \"deadline\": {\"sec\": 9223372036, \"nsec\": 854775807}, \"lifespan\": {\"sec\": 9223372036, \"nsec\": 854775807}, \"liveliness\": 1, \"liveliness_lease_duration\": {\"sec\": 9223372036, \"nsec\": 854775807}, \"avoid_ros_namespace_conventions\": false}]"
        },
        "message_count": 1
      },
      {
        "topic_metadata": {
          "name": "/dronerl_replay/camera/odometry",
          "type": "nav_msgs/msg/Odometry",
          "serialization_format": "cdr",
          "offered_qos_profiles": "[{\"history\": 1, \"depth\": 10, \"reliability\": 1, \"durability\": 2, \"deadline\": {\"sec\": 9223372036, \"nsec\": 854775807}, \"lifespan\": {\"sec\": 9223372036, \"nsec\": 854775807}, \"liveliness\": 1, \"liveliness_lease_duration\": {\"sec\": 9223372036, \"nsec\": 854775807}, \"avoid_ros_namespace_conventions\": false}]"
        },
        "message_count": 216
      },
      {
        "topic_metadata": {
          "name": "/dronerl_replay/camera/camera_info",
          "type": "sensor_msgs/msg/CameraInfo",
          "serialization_format": "cdr",
          "offered_qos_profiles": "[{\"history\": 1, \"depth\": 10, \"reliability\": 1, \"durability\": 2, \"deadline\": {\"sec\": 9223372036, \"nsec\": 854775807}, \"lifespan\": {\"sec\": 9223372036, \"nsec\": 854775807}, \"liveliness\": 1, \"liveliness_lease_duration\": {\"sec\": 9223372036, \"nsec\": 854775807}, \"avoid_ros_namespace_conventions\": false}]"
        },
        "message_count": 216
      },
      {
        "topic_metadata": {
          "name": "/dronerl_replay/aircraft_state",
          "type": "dronerl/msg/AircraftState",
          "serialization_format": "cdr",
          "offered_qos_profiles": "[{\"history\": 1, \"depth\": 10, \"reliability\": 1, \"durability\": 2, \"deadline\": {\"sec\": 9223372036, \"nsec\": 854775807}, \"lifespan\": {\"sec\": 9223372036, \"nsec\": 854775807}, \"liveliness\": 1, \"liveliness_lease_duration\": {\"sec\": 9223372036, \"nsec\": 854775807}, \"avoid_ros_namespace_conventions\": false}]"
        },
        "message_count": 217
      },
      {
        "topic_metadata": {
          "name": "/dronerl_replay/truth",
          "type": "dronerl/msg/Truth",
          "serialization_format": "cdr",
          "offered_qos_profiles": "[{\"history\": 1, \"depth\": 10, \"reliability\": 1, \"durability\": 2, \"deadline\": {\"sec\": 9223372036, \"nsec\": 854775807}, \"lifespan\": {\"sec\": 9223372036, \"nsec\": 854775807}, \"liveliness\": 1, \"liveliness_lease_duration\": {\"sec\": 9223372036, \"nsec\": 854775807}, \"avoid_ros_namespace_conventions\": false}]"
        },
        "message_count": 216
      },
      {
        "topic_metadata": {
          "name": "/dronerl_replay/recording",
          "type": "std_msgs/msg/String",
          "serialization_format": "cdr",
          "offered_qos_profiles": "[{\"history\": 1, \"depth\": 10, \"reliability\": 1, \"durability\": 2, \"deadline\": {\"sec\": 9223372036, \"nsec\": 854775807}, \"lifespan\": {\"sec\": 9223372036, \"nsec\": 854775807}, \"liveliness\": 1, \"liveliness_lease_duration\": {\"sec\": 9223372036, \"nsec\": 854775807}, \"avoid_ros_namespace_conventions\": false}]"
        },
        "message_count": 2
      },
      {
        "topic_metadata": {
          "name": "/dronerl_replay/safe_command",
          "type": "dronerl/msg/SafeCommand",
          "serialization_format": "cdr",
          "offered_qos_profiles": "[{\"history\": 1, \"depth\": 10, \"reliability\": 1, \"durability\": 2, \"deadline\": {\"sec\": 9223372036, \"nsec\": 854775807}, \"lifespan\": {\"sec\": 9223372036, \"nsec\": 854775807}, \"liveliness\": 1, \"liveliness_lease_duration\": {\"sec\": 9223372036, \"nsec\": 854775807}, \"avoid_ros_namespace_conventions\": false}]"
        },
        "message_count": 218
      },
      {
        "topic_metadata": {
          "name": "/dronerl_replay/journal",
          "type": "dronerl/msg/Journal",
          "serialization_format": "cdr",
          "offered_qos_profiles": "[{\"history\": 1, \"depth\": 10, \"reliability\": 1, \"durability\": 2, \"deadline\": {\"sec\": 9223372036, \"nsec\": 854775807}, \"lifespan\": {\"sec\": 9223372036, \"nsec\": 854775807}, \"liveliness\": 1, \"liveliness_lease_duration\": {\"sec\": 9223372036, \"nsec\": 854775807}, \"avoid_ros_namespace_conventions\": false}]"
        },
        "message_count": 218
      },
      {
        "topic_metadata": {
          "name": "/dronerl_replay/status",
          "type": "dronerl/msg/Status",
          "serialization_format": "cdr",
          "offered_qos_profiles": "[{\"history\": 1, \"depth\": 10, \"reliability\": 1, \"durability\": 2, \"deadline\": {\"sec\": 9223372036, \"nsec\": 854775807}, \"lifespan\": {\"sec\": 9223372036, \"nsec\": 854775807}, \"liveliness\": 1, \"liveliness_lease_duration\": {\"sec\": 9223372036, \"nsec\": 854775807}, \"avoid_ros_namespace_conventions\": false}]"
        },
        "message_count": 46
      },
      {
        "topic_metadata": {
          "name": "/dronerl_replay/command",
          "type": "dronerl/msg/Command",
          "serialization_format": "cdr",
          "offered_qos_profiles": "[{\"history\": 1, \"depth\": 10, \"reliability\": 1, \"durability\": 2, \"deadline\": {\"sec\": 9223372036, \"nsec\": 854775807}, \"lifespan\": {\"sec\": 9223372036, \"nsec\": 854775807}, \"liveliness\": 1, \"liveliness_lease_duration\": {\"sec\": 9223372036, \"nsec\": 854775807}, \"avoid_ros_namespace_conventions\": false}]"
        },
        "message_count": 214
      },
      {
        "topic_metadata": {
          "name": "/dronerl_replay/horizon",
          "type": "dronerl/msg/Horizon",
          "serialization_format": "cdr",
          "offered_qos_profiles": "[{\"history\": 1, \"depth\": 10, \"reliability\": 1, \"durability\": 2, \"deadline\": {\"sec\": 9223372036, \"nsec\": 854775807}, \"lifespan\": {\"sec\": 9223372036, \"nsec\": 854775807}, \"liveliness\": 1, \"liveliness_lease_duration\": {\"sec\": 9223372036, \"nsec\": 854775807}, \"avoid_ros_namespace_conventions\": false}]"
        },
        "message_count": 214
      },
      {
        "topic_metadata": {
          "name": "/dronerl_replay/mission_status",
          "type": "dronerl/msg/MissionStatus",
          "serialization_format": "cdr",
          "offered_qos_profiles": "[{\"history\": 1, \"depth\": 10, \"reliability\": 1, \"durability\": 2, \"deadline\": {\"sec\": 9223372036, \"nsec\": 854775807}, \"lifespan\": {\"sec\": 9223372036, \"nsec\": 854775807}, \"liveliness\": 1, \"liveliness_lease_duration\": {\"sec\": 9223372036, \"nsec\": 854775807}, \"avoid_ros_namespace_conventions\": false}]"
        },
        "message_count": 56
      },
      {
        "topic_metadata": {
          "name": "/dronerl_replay/frame",
          "type": "dronerl/msg/Frame",
          "serialization_format": "cdr",
          "offered_qos_profiles": "[{\"history\": 1, \"depth\": 10, \"reliability\": 1, \"durability\": 2, \"deadline\": {\"sec\": 9223372036, \"nsec\": 854775807}, \"lifespan\": {\"sec\": 9223372036, \"nsec\": 854775807}, \"liveliness\": 1, \"liveliness_lease_duration\": {\"sec\": 9223372036, \"nsec\": 854775807}, \"avoid_ros_namespace_conventions\": false}]"
        },
        "message_count": 214
      },
      {
        "topic_metadata": {
          "name": "/dronerl_replay/mission_event",
          "type": "dronerl/msg/MissionEvent",
          "serialization_format": "cdr",
          "offered_qos_profiles": "[{\"history\": 1, \"depth\": 10, \"reliability\": 1, \"durability\": 2, \"deadline\": {\"sec\": 9223372036, \"nsec\": 854775807}, \"lifespan\": {\"sec\": 9223372036, \"nsec\": 854775807}, \"liveliness\": 1, \"liveliness_lease_duration\": {\"sec\": 9223372036, \"nsec\": 854775807}, \"avoid_ros_namespace_conventions\": false}]"
        },
        "message_count": 2
      },
      {
        "topic_metadata": {
          "name": "/dronerl_replay/operator_input",
          "type": "dronerl/msg/OperatorInput",
          "serialization_format": "cdr",
          "offered_qos_profiles": "[{\"history\": 1, \"depth\": 10, \"reliability\": 1, \"durability\": 2, \"deadline\": {\"sec\": 9223372036, \"nsec\": 854775807}, \"lifespan\": {\"sec\": 9223372036, \"nsec\": 854775807}, \"liveliness\": 1, \"liveliness_lease_duration\": {\"sec\": 9223372036, \"nsec\": 854775807}, \"avoid_ros_namespace_conventions\": false}]"
        },
        "message_count": 122
      }
    ],
    "compression_format": "",
    "compression_mode": "",
    "relative_file_paths": [
      "bag_0.mcap"
    ],
    "files": [
      {
        "path": "bag_0.mcap",
        "starting_time": {
          "nanoseconds_since_epoch": 100100000000
        },
        "duration": {
          "nanoseconds": 10700000000
        },
        "message_count": 2172
      }
    ]
  }
}
