# Change the senders, the public URL and the PACS. See docs/deployment.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: condyle
data:
  condyle.toml: |
    data_dir = "/var/lib/condyle"

    [dicom]
    host = "0.0.0.0"
    port = 11112

    [[dicom.senders]]
    ae_title = "CONDYLE_SEND"

    [http]
    host = "0.0.0.0"
    port = 8000

    [worker]
    host = "0.0.0.0"
    port = 8001

    [access]
    public_url = "https://condyle.hospital.example"

    [[destinations]]
    name = "pacs"
    kind = "dicom"
    host = "pacs"
    port = 4242
    ae_title = "ORTHANC"
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: condyle
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 500Gi}
