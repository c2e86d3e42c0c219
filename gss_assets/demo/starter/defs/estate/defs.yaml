type: gss_assets.components.EstateComponent

attributes: {}
