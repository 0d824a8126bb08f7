# For `serve deploy serve/config.yaml`, on a cluster whose nodes can import csiray and read the bundles.
# docs/serving.md lists the variables that put Serve in its fast mode.
http_options:
  # Any other address, such as 0.0.0.0 on a cluster of several nodes, needs CSIRAY_API_KEY on the nodes.
  host: 127.0.0.1
  port: 8000

# Add an application for each model, with its own name and route_prefix.
applications:
  - name: csiray
    route_prefix: /
    import_path: serve.csiray_app:application
    args:
      # A bundle or a run, by path or URI. To roll out another, change this and deploy again.
      bundle: runs/demo
      replicas: {min: 1, max: 4}
      limits: {batch: 1024, queue: 256}
