# `sandpiper serve` on a cluster. Name your two images below, and see docs/kubernetes.md.
apiVersion: v1
kind: Namespace
metadata:
  name: sandpiper
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
# Who may create a Pod can read every Secret of its namespace. So the sandboxes have one that holds nothing else.
apiVersion: v1
kind: Namespace
metadata:
  name: sandpiper-sandboxes
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: sandpiper-sandbox, namespace: sandpiper-sandboxes}
spec:
  podSelector: {matchLabels: {sandpiper/role: sandbox}}
  policyTypes: [Ingress, Egress]
---
# The probe's Pods admit sandboxes, so that only the policy above can be what stops them.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: sandpiper-probe, namespace: sandpiper-sandboxes}
spec:
  podSelector: {matchLabels: {sandpiper/role: probe}}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 8641}]
      from:
        - podSelector: {matchLabels: {sandpiper/role: probe}}
        - podSelector: {matchLabels: {sandpiper/role: sandbox}}
  egress:
    - ports: [{port: 8641}]
      to:
        - podSelector: {matchLabels: {sandpiper/role: probe}}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: sandpiper, namespace: sandpiper}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: sandpiper, namespace: sandpiper-sandboxes}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [create, get, list, watch, delete]}
  # Attaching over WebSockets is a get, and over SPDY a create.
  - {apiGroups: [""], resources: [pods/attach], verbs: [create, get]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: sandpiper, namespace: sandpiper-sandboxes}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: sandpiper}
subjects:
  - {kind: ServiceAccount, name: sandpiper, namespace: sandpiper}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: sandpiper, namespace: sandpiper}
spec:
  replicas: 3
  selector: {matchLabels: {app.kubernetes.io/name: sandpiper}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: sandpiper}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8640"}
    spec:
      serviceAccountName: sandpiper
      enableServiceLinks: false
      # A call may take ten minutes, and is finished before its replica stops.
      terminationGracePeriodSeconds: 660
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: serve
          image: sandpiper:latest
          imagePullPolicy: IfNotPresent
          args: [serve, --sandbox=kubernetes, "--addr=:8640", --workers=2, --queue=16]
          env:
            - {name: SANDPIPER_POD_IMAGE, value: "sandpiper-sandbox:latest"}
            - {name: SANDPIPER_TOKEN, valueFrom: {secretKeyRef: {name: sandpiper, key: token}}}
            # Where kubectl works when it runs in a Pod.
            - {name: POD_NAMESPACE, value: sandpiper-sandboxes}
            - {name: HOME, value: /tmp}
          ports:
            - {name: http, containerPort: 8640}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          # Requests still arrive until the Service has dropped the replica.
          lifecycle: {preStop: {exec: {command: [sleep, "5"]}}}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {sizeLimit: 64Mi}}
---
apiVersion: v1
kind: Service
metadata: {name: sandpiper, namespace: sandpiper}
spec:
  selector: {app.kubernetes.io/name: sandpiper}
  ports:
    - {name: http, port: 8640, targetPort: http}
