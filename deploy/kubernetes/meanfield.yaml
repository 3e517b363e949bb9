# One run: a coordinator Job, a worker Job, and a volume for the results.
# docs/deploy.md shows how to make the Secret meanfield-token and the ConfigMap meanfield-experiment.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: meanfield-results
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 20Gi
---
apiVersion: v1
kind: Service
metadata:
  name: meanfield-coordinator
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: meanfield
    app.kubernetes.io/component: coordinator
  ports:
    - name: grpc
      port: 7070
---
apiVersion: batch/v1
kind: Job
metadata:
  name: meanfield-coordinator
spec:
  backoffLimit: 6 # a new pod resumes from the last checkpoint
  podReplacementPolicy: Failed
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
            status: "True"
      - action: FailJob
        onExitCodes: {operator: In, values: [2]} # bad input
  template:
    metadata:
      labels:
        app.kubernetes.io/name: meanfield
        app.kubernetes.io/component: coordinator
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      shareProcessNamespace: true # as process 1, a coordinator that crashed would exit 2
      terminationGracePeriodSeconds: 120
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: coordinator
          image: meanfield
          command:
            - coordinator
            - run
            - /experiment/experiment.toml
            - --out=/results/run
            - --listen=:7070
            - --workers=4
            - --wait=15m # for the workers' pods, be it only to tell them that the input is bad
          env:
            - name: MEANFIELD_TOKEN
              valueFrom:
                secretKeyRef: {name: meanfield-token, key: token}
          ports:
            - {name: grpc, containerPort: 7070}
          readinessProbe:
            exec:
              command: [worker, "--probe=127.0.0.1:7070"]
            periodSeconds: 5
            timeoutSeconds: 10
          resources:
            requests: {cpu: "2", memory: 1Gi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: experiment, mountPath: /experiment, readOnly: true}
            - {name: results, mountPath: /results}
      volumes:
        - name: experiment
          configMap: {name: meanfield-experiment}
        - name: results
          persistentVolumeClaim: {claimName: meanfield-results}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: meanfield-workers
spec:
  parallelism: 4 # may be raised during the run
  backoffLimit: 100
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
            status: "True"
      - action: FailJob
        onExitCodes: {operator: In, values: [3]} # the coordinator has refused its input
  template:
    metadata:
      labels:
        app.kubernetes.io/name: meanfield
        app.kubernetes.io/component: worker
    spec:
      restartPolicy: Never # a pod that fails is replaced
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: meanfield
          command: [worker, "--coordinator=meanfield-coordinator:7070", "--health=127.0.0.1:7071"]
          env:
            - name: MEANFIELD_TOKEN
              valueFrom:
                secretKeyRef: {name: meanfield-token, key: token}
          livenessProbe: # replaces a worker that has been out of the cluster for five minutes
            exec:
              command: [worker, "--probe=127.0.0.1:7071"]
            periodSeconds: 30
            timeoutSeconds: 10
            failureThreshold: 10
          resources:
            limits: {cpu: "4", memory: 8Gi} # the worker takes its threads and its memory from these
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
