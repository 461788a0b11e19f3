# Accepts one node with eight GPUs. The Job fails on any warning, and its log says why.
# Set the node's name, and an image that has cudaprobe on its PATH and cuBLAS, as scripts/Dockerfile builds.
apiVersion: batch/v1
kind: Job
metadata:
  name: cudaprobe-accept
spec:
  backoffLimit: 0
  activeDeadlineSeconds: 1800
  template:
    spec:
      # Naming the node bypasses the scheduler, so this also runs on one that is cordoned.
      nodeName: NODE
      restartPolicy: Never
      containers:
        - name: doctor
          image: IMAGE
          command: [cudaprobe, doctor, --strict, --expect-count, "8", --memory-test, all, --stress, 10m]
          args: [--hostname, "$(NODE_NAME)"]
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            - name: NVIDIA_DRIVER_CAPABILITIES
              value: compute,utility
          resources:
            limits:
              nvidia.com/gpu: 8
          # Only for /dev/kmsg. Without it, Xid errors are reported as unchecked.
          securityContext:
            privileged: true
