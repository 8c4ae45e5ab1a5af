# Depth along the optical axis, in an array of any shape whose last index runs fastest.
uint16 UNKNOWN=0
uint16 FAR=65535
uint32[] shape
uint16[] data
