# A rectified pinhole camera, as in CameraInfo.
uint32 width
uint32 height
float64 fx
float64 fy
float64 cx
float64 cy
