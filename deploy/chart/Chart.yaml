apiVersion: v2
name: tenon
description: Replicas of the Tenon inference server for one model
version: 0.1.0
appVersion: 0.1.0
# For the disruption budget's unhealthyPodEvictionPolicy.
kubeVersion: ">=1.27.0-0"
