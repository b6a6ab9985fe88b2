"""A background that follows the camera.

The model learns on a canvas of the working size, and each frame is warped onto it. So the state
stays where it is while the view wanders. Only when the view leaves the canvas, or shrinks within
it, is the canvas moved and the state carried along.
"""
