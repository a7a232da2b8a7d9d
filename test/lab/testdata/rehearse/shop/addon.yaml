name: shop
description: An operator that makes a pod of an image which no manifest names, and that calls home
manifests: [operator.yaml]
