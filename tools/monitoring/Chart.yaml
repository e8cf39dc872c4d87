# SPDX-License-Identifier: GPL-2.0
apiVersion: v2
name: pagecachetop
description: Why workloads wait for the page cache, and how much memory they need
version: 1.1.0
appVersion: "1.1.0"
# For appArmorProfile.
kubeVersion: ">=1.30.0-0"
