"""An animation in one pass. `pipeline.animate` streams its frames through these stages, in this order:

    changes    joins equal frames, finds what changes on the screen, and chooses how each frame is disposed of
    targets    chooses the colors to aim for: exact ones, or their means over the next few frames. It adds
               the pixels that may show `specks` to the changes
    plan       chooses which of the changes are worth painting, and has a `chooser` pick their palette. In
               footage that is mostly an earlier palette, which `tracking` moves to the frame's colors
    painter    remaps those pixels over what is on the screen
    measure    compares the screen with the source frame, and has `score` judge a sample of the frames

The codec then encodes what was painted. The *screen* is the whole picture that a viewer sees, of which a written frame
changes a rectangle. To *keep* a pixel is to give it the transparent index, so that the screen stays as it is there.
"""
